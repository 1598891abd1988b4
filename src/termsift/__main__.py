from termsift.cli.main import main

main()
