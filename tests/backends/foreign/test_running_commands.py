"""Commands that stay running, and take case after case."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from resizecheck.reference import InputError

EXAMPLES = Path(__file__).parents[3] / "examples/commands"
WORDS = "<<< {input}.raw {output}.raw {input_width} {input_height} {width} {height} {channels}"
# The output's height says what it does.
PROGRAM = """
while IFS='\t' read -r id input output height mode; do
    case $height in
    1) echo "done"; echo "done call-0"; echo "done ${id}0"; echo "$id $input"; printf 'no line end';;
    2) echo "unsupported $id"; continue;;
    3) echo "failed $id out of $mode"; continue;;
    4) echo "last words"; kill -SEGV $$;;
    6) sleep 60 & exit 0;;
    7) cp "$input" "$output"; continue;;
    8) echo "done $id"; continue;;
    9) echo "pid $$" >&2;;
    esac
    cp "$input" "$output"; echo "done $id"
done
"""


@pytest.mark.parametrize("program", ["node nearest.js", "java Nearest.java"])
def test_the_examples_pass_and_are_judged(project, program):
    shutil.copytree(EXAMPLES, project.path, dirs_exist_ok=True)
    output = project("run", f"{program} {WORDS}", "--like", "pillow.nearest", "--matrix", "tiny.toml", "-j1")
    assert "30 passed" in output


def test_answers_prints_crashes_and_hangs_are_told_apart(tmp_path, declare):
    (tmp_path / "tool.sh").write_text(PROGRAM)
    command = "sh tool.sh <<< {input}.raw {output}.raw {height} {mode}"
    tool = declare(tmp_path, f'command = "{command}"\nargs.mode = "two words"', timeout=2)

    def call(height):
        return tool((height, 2, 3), (height, 2))

    assert call(9).printed == call(9).printed != ""
    chatty = call(1)
    assert np.array_equal(chatty.output, tool.call_for((1, 2, 3)).array)
    assert [chatty.printed.count(text) for text in ("done call-0\n", "no line end")] == [2, 2]
    assert call(2).kind == "not-implemented"
    assert "sh answered failed: out of two words" in call(3).message
    crashed = call(4)
    assert (crashed.kind, crashed.signal, crashed.printed) == ("crash", 11, "last words\n")
    assert call(5).kind == ""
    assert (call(6).kind, call(6).message) == ("crash", "sh exited with 0 before it answered")
    hung = call(7)
    assert (hung.kind, "flushed" in hung.printed) == ("hang", True)
    assert "wrote no {output}.raw" in call(8).message
    assert call(5).kind == ""


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('command = "sh {width} <<< {input}.raw {output}.raw"', "what varies by case after it"),
        ('command = "<<< {input}.raw {output}.raw"', "write the program before"),
        ('command = "sh <<< {input}.raw {output}.raw {a}"\nargs.a = "x\\ty"', "cannot hold a tab"),
        ('command = "cp {input}.raw {output}.raw"\nargs.mode = 1', "would have no effect"),
        ('command = "cp {input}.raw {output}.raw {width}"\nargs.width = 1', "a name that is taken"),
        ('command = "cp {input}.raw {output}.raw"\nsupports.window = true', "needs {left}"),
    ],
)
def test_a_command_that_cannot_work_is_refused(tmp_path, declare, keys, message):
    with pytest.raises(InputError, match=message):
        declare(tmp_path, keys)
