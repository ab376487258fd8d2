from gigsignal.cli import main

main()
