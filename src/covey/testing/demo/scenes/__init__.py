"""The sessions that a visitor finds. A new scene is one file here, and one line below."""

from covey.testing.demo.scenes import approval, long_session, team, tour

SCENES = (
    long_session.SCENE,
    approval.SCENE,
    team.SCENE,
    tour.SCENE,
)
