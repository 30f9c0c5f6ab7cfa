from rocmon.cli import main

main()
