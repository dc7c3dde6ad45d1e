from hypothesis import settings

from skm_study.threads import make_repeatable

make_repeatable()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
