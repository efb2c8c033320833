from playwright.sync_api import expect

from tests.project.seeding import SPEC


def press(app, project, name):
    app.page.locator(f".st-key-project_{project.id}").get_by_role("button", name=name).click()


def test_rename_download_delete_and_upload(probe, tmp_path):
    project, page = probe.server.seed(name="First name", fit=True), probe.page
    probe.open("projects")
    press(probe, project, "Open")
    probe.sees(f"Fitted: {SPEC}")

    press(probe.go("Projects"), project, "Rename")
    page.get_by_role("textbox", name="Name").fill("*Sales* 1/2")
    page.get_by_role("button", name="Save").click()
    expect(probe.sidebar).to_contain_text("*Sales* 1/2")

    with page.expect_download() as download:
        press(probe.settle(), project, "Download")
    assert download.value.suggested_filename == "_Sales_ 1_2.pathmc"
    download.value.save_as(tmp_path / "saved.pathmc")

    press(probe, project, "Delete")
    page.get_by_role("button", name="Delete for good").click()
    probe.sees("No project is open")
    assert not (probe.server.folder / "home" / "projects" / project.id).exists()

    probe.settle().page.locator("input[type=file]").set_input_files(tmp_path / "saved.pathmc")
    probe.sees(f"Fitted: {SPEC}")
    copies = [item.project for item in probe.server.workspace.store.recent(None) if item.project.name == "*Sales* 1/2"]
    assert [copy.fits for copy in copies] == [project.fits]


def test_a_file_that_is_no_project_gets_a_message(probe):
    probe.open("projects").page.locator("input[type=file]").set_input_files(
        {"name": "notes.pathmc", "mimeType": "text/plain", "buffer": b"hello"}
    )
    probe.sees("This is not a whole project file")
