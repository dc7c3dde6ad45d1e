from skm.study.run.cli import main

raise SystemExit(main())
