"""The page of schedules."""

from playwright.sync_api import expect


def test_a_schedule_is_made_run_edited_and_its_removal_undone(phone, web, model):
    model.script("Tidied.")
    phone.goto(f"{web.url}/#/schedules")
    phone.get_by_role("button", name="New schedule").click()
    phone.get_by_label("Prompt", exact=True).fill("tidy up")
    phone.get_by_label("Cron expression").fill("99 * * * *")
    expect(phone.get_by_text("Bad minute")).to_be_visible()
    phone.get_by_label("When").select_option("Every Monday at 09:00")
    expect(phone.get_by_text("Next: Mon")).to_be_visible()
    phone.get_by_role("button", name="Role:").click()
    phone.get_by_role("menuitemradio", name="reviewer").click()
    phone.get_by_role("button", name="Save").click()

    card = phone.get_by_role("article", name="tidy up")
    card.get_by_role("button", name="Run now").click()
    expect(card.get_by_text("Completed")).to_be_visible()
    card.get_by_role("button", name="Edit").click()
    phone.get_by_label("Budget for each run").fill("3")
    phone.get_by_role("button", name="Save").click()
    expect(card.get_by_text("up to $3.00 a run")).to_be_visible()

    card.get_by_role("button", name="Remove").click()
    expect(phone.get_by_text("Nothing is scheduled")).to_be_visible()
    phone.get_by_role("button", name="Undo").click()
    card.get_by_role("link", name="Open").click()
    expect(phone.get_by_text("Tidied.")).to_be_visible()
    assert "edit" not in model.requests[0].tools
