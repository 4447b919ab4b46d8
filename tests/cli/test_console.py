import os
import termios


def test_a_terminal_gets_long_messages_broken_between_words(spawn):
    command = "nonsense x.csv"
    whole = spawn(command).communicate()[1].decode()
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 40))
    spawn(command, stderr=terminal).wait()
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)
    assert whole.count("\n") == 1 and len(whole) > 80
    assert shown.split() == whole.split()
    assert max(map(len, shown.splitlines())) <= 40


def test_amounts_as_labels_are_pointed_out(cli, table):
    table("prices.csv", [(n / 4, n % 7) for n in range(30)], ["price", "size"])
    assert "30 different numbers" in cli("train prices.csv --label price -o m.tnb").err
    assert "different numbers" not in cli("train prices.csv --label size -o m.tnb").err
