import skm

raise SystemExit(skm.main())
