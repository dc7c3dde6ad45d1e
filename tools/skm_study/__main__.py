from skm_study.run.cli import main

raise SystemExit(main())
