from footprint.cli.main import main

main()
