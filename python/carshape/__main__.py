from carshape.cli import main

main()
