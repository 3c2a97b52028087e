# For `--sdm conda`. The rules bring the package itself; these are its dependencies.
# They come from pip, as in any other installation: conda-forge's TensorFlow lags, and does not solve on some CPUs.
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.15
  - pip
  - pip:
      - click>=8.2
      - cycler>=0.12
      - h5py>=3.12
      - jinja2>=3.1
      - jsonschema>=4.20
      - keras>=3.12
      - markupsafe>=2.1
      - matplotlib>=3.9
      - msgspec>=0.19
      - numba>=0.61
      - numpy>=2.0
      - pandas>=2.2
      - psutil>=6
      - pyyaml>=6
      - scikit-learn>=1.7
      - scipy>=1.15
      - tabulate>=0.9
      - tensorflow>=2.22
      - threadpoolctl>=3.5
      - tqdm>=4.66
      - typst>=0.15.2
