from affordmap.cli import main

main()
