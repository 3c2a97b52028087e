# mrin's settings, with their defaults. Delete what you do not change. A mistyped key is an error.

game:  # a game.yaml, such as `mrin init --levels FOLDER` writes; if empty, it is Mario

seed: 0  # of the simulation, the split and the random levels
training_seed:  # of the first weights and the order of training; if empty, it is `seed`

# One agent is trained on every study's training participants. Each study with test participants is a test set.
# The paper calls its data public, but we found none, so these two studies are simulated.
# Replace them with your own, like this:
#
#  - name: my_study
#    logs: path/to/Study_Data   # a folder of <participant>-<round>.txt, flat or nested
#    scores: totalResults.csv   # optional
#    test: 0.2                  # participants held out: a share (0 = none, 1 = all), or ids: ["0215", "p07"]
#  - name: my_levels
#    levels: path/to/levels     # finished levels, in place of logs: text files or the editor's saved levels
#    test: 0                    # levels held out: a share, or ids: [mario-1-1]
studies:
  - name: scripted
    simulate:
      participants: 55  # two rounds each
      partner: scripted
      # levels: path/to/levels  # finished levels for the designers to build toward
    test: 0.2
  - name: with_agent
    simulate:
      participants: 8
      partner: agent  # the trained agent, so all of this study is test data
      learn: false  # true: it adapts to each designer, which needs agent: local
    test: 1

exclude: []  # participants (p07), logs (p07-1) or levels (p07-1_level2) to leave out of training
# They are also left out of the random levels, and the split stays as it is. Write STUDY/ID if two studies share an id.

# Further runs, up to 1,000. Each is this config with some settings changed, other than blackbox and keep_earlier.
# A sweep makes a run for every combination of its values, numbered with the last setting changing fastest.
# Each run of the default size adds about 0.4 MB to the report. results/comparison.tsv has them side by side.
#
#  - {name: without_07, exclude: [scripted_07]}
#  - {name: rates, sweep: {training.learning_rate: [3e-6, 1e-5], training_seed: [0, 1, 2]}}
#  - {name: original, training: {dense_init: normal, learning_rate: 0.004}}   # the paper's settings
runs:
  - {name: local, agent: local}

keep_earlier:  # how many earlier sets of results to keep; if empty, nothing is deleted until `mrin clean`

targets:  # the Q value that the agent learns for an addition
  kept: 0.1
  deleted: -0.1
  discount: 0.1  # a turn k AI turns before its level's last also gets discount^k × the round's score

agent: paper  # or local

training:  # of the paper's agent
  epochs: 5
  engine: fused  # or keras: the plain reference, which is far slower and needs about 11 GB
  dense_init: zeros  # or normal: the original's, which trains all 19,200 outputs and needs about 6 GB
  learning_rate: 6e-6  # chosen on simulated data, so tune it for your own
  epsilon: 1e-8  # Adam's
  slope: 0.1  # LeakyReLU's
  keep_steps: false  # also store every single step's weight changes, at 40 kB a step

local:  # the training of the local agent
  epochs: 10
  learning_rate: 0.001  # at first; it falls to 0 along a cosine
  network:  # optional: my_net.py:build, a function that returns a Keras model; for Mario, from (40, 15, 34) to (40, 15, 32)
  keep_steps: false

checkpoint_seconds: 20  # the least time between two checkpoints of training

suggestions:  # the agent's action: its best legal placements above the threshold, or whole things that grow from them
  threshold: 0.01
  limit: 30

mrin:  # the paper's method. The defaults are as published, and the other values are from its future work.
  layer: conv1  # conv2, conv3
  unit: filter  # neuron: only the weights that fed the single most activated output vote
  sign: absolute  # positive, negative: count only those activations
  top_k: 5  # instances and levels to list

influence:
  top_k: 5  # supporters, opponents and levels to list, also by any further method

evaluation:
  more_than: 10  # explainability scores the actions with more objects than this
  action: same_turn  # the additions that followed the state; or next_turn: those of the turn after
  random_levels: 20
  responsible_levels: 1  # score the mean overlap of this many top levels
  patch_size: 3
  resamples: 2000  # of the participants, for the 95% intervals

faithfulness:  # only for the `faithfulness` target. Raising a count reuses the retrainings that are already done.
  instances: 400  # it takes whole levels until it has this many training instances
  outputs: 10  # a query is the total Q of this many best suggestions
  halves: 40
  repeats: 4  # halves trained again with another seed, for the ceiling
  removal_queries: 10
  removal_instances: 10  # dropped for each query
  plantings: 20
  planting_sessions: 8
  seeds: 5
  shapley_sessions: 8
  shapley_permutations: 8

# Only for the `blackbox` target. docs/blackbox.md has its settings.
# blackbox:
#   models: [svm, forest, network]
#   datasets:  # tables of your own, beside the built-in ones
#     - {name: houses, path: houses.csv, target: price}
