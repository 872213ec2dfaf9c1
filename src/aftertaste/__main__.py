from aftertaste.cli import main

main()
