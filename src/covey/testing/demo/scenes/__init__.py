"""The sessions that a visitor finds. A new scene is one file here, and one line below."""

from covey.testing.demo.scenes import approval, branches, long_session, team, tour

SCENES = (
    long_session.SCENE,
    branches.SCENE,
    approval.SCENE,
    team.SCENE,
    tour.SCENE,
)
