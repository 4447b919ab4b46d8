from textnb.cli import main

main()
