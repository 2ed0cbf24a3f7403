from boxmaker.supervisor.main import main

main()
