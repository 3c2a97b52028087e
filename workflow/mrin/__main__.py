from mrin.cli.main import main

main(prog_name="mrin")
