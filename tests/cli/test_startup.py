import gc

import aftertaste as at


def test_garbage_is_collected_during_a_commands_work_and_after_a_usage_error(
    command, ridge, monkeypatch
):
    collecting = []
    ridge.save("ridge.model")
    monkeypatch.setattr(at.Model, "explain", lambda *_, **__: collecting.append(gc.isenabled()))
    command("explain", "ridge.model", "--text", "Flat.", "--json")
    assert collecting == [True]
    command("explain", "--no-such-option")
    assert gc.isenabled()
