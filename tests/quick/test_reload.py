"""What SIGHUP does to a script."""

import signal


def test_a_trusted_script_opens_once_for_each_reload(serve, fake, script, tmp_path):
    log = tmp_path / "openings"
    path = script(f'io.open("{log}", "a"):write("opened "):close()')
    through = serve("-b", fake.address, "-s", path, "--trust-script")
    through.popen.send_signal(signal.SIGHUP)
    through.await_line("reloaded")
    assert log.read_text() == "opened opened "

    path.write_text("this is not Lua")
    through.popen.send_signal(signal.SIGHUP)
    through.await_line("kept the old script")
