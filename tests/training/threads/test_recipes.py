"""Each thread recipe, tiny, down the production path: train, save, load, answer, score."""

import json
from dataclasses import replace

import pytest
from safetensors.numpy import load_file

from gistline import GistlineError, summarize_thread
from gistline.model_server.engines import Engine
from gistline.model_server.serving.client import TritonClient
from gistline.training import loop
from gistline.training.run import Run
from gistline.training.threads import train as training
from gistline.training.threads.evaluate import Trial, evaluate_threads
from gistline.training.threads.recipes import RECIPES
from tests.support import current, free_port, run, triton_on, write_lines
from tests.tiny import HEADLINE, VIEWS


@pytest.fixture(autouse=True)
def _own_cache():
    """These share the user's cache, which holds the converted embedder."""


def comments_liking(liked):
    return [{"id": str(n), "text": t, "likes": 300 * (n == liked)} for n, t in enumerate(VIEWS)]


def threads_file(folder, likings):
    threads = [
        {"thread_id": n, "title": HEADLINE, "comments": comments_liking(liked)}
        for n, liked in enumerate(likings)
    ]
    return write_lines(folder / "threads.jsonl", *threads)


@pytest.fixture
def train(tiny_recipe, tmp_path):
    def train(name, likings=(2,) * 36, epochs=1, out=None, learns=True, **discussion):
        rate = {} if learns else {"learning_rate": 0}
        recipe = tiny_recipe(name, epochs=epochs, encoder_rate_and_warmup=None, **rate)
        design = recipe.design
        changes = {
            "discussion": design.discussion.model_copy(update=discussion),
            "tokenization": design.tokenization.model_copy(update={"target_tokens": 40}),
        }
        recipe = replace(recipe, design=design.model_copy(update=changes))
        out = tmp_path / (out or name)
        training.train_threads([threads_file(tmp_path, likings)], out, Run(name, recipe))
        return out

    return train


def written_ids(model, comments):
    reply = summarize_thread(comments, title=HEADLINE, model=model, screen="off")
    assert reply["method"] == "abstractive", reply["reason"]
    return list(reply["restatements"])


@pytest.mark.parametrize("name", ["thesis-1", "thesis-4", "thesis-7", "thesis-7-small", "seq2seq"])
def test_a_tiny_model_learns_to_prefer_the_liked_comment_though_it_is_shown_no_likes(train, name):
    assert written_ids(train(name, epochs=50), comments_liking(None))[0] == "2"


def test_the_social_attention_alone_can_tell_which_comment_is_liked(train):
    def choices(name):
        model = train(name, [0, 1, 2, 3] * 18, epochs=60, reads_likes=True)
        return [written_ids(model, comments_liking(liked))[0] for liked in range(4)]

    assert choices("thesis-4") == ["0", "1", "2", "3"]
    assert len(set(choices("thesis-2"))) == 1


@pytest.mark.parametrize("name", [name for name, recipe in RECIPES.items() if recipe.schedule])
def test_what_an_untrained_network_writes_is_scored_but_not_served(train, name, tmp_path):
    model = train(name, [2] * 4, learns=False)
    reply = summarize_thread(comments_liking(2), model=model)
    assert reply["reason"] == "extractive: no comment supports what the network wrote"
    assert VIEWS[2] in reply["summary"]
    (row,) = evaluate_threads([threads_file(tmp_path, [2])], [model], Trial(120))
    assert (row["abstractive"], row["weighted_recall"]) == (0, 1)
    assert row["unchecked"]["weighted_recall"] < 1


def test_targets_are_drawn_afresh_each_pass_and_alike_after_a_kill(train, monkeypatch):
    targets, kill_at = [], [None]
    loss = training.sequence_loss

    def watched(network, batch, smoothing):
        if network.training:
            if len(targets) == kill_at[0]:
                raise KeyboardInterrupt
            targets.append(sorted(example.target for example in batch))
        return loss(network, batch, smoothing)

    monkeypatch.setattr(training, "sequence_loss", watched)
    monkeypatch.setattr(loop, "_SECONDS_PER_CHECKPOINT", 0)
    monkeypatch.setattr(loop, "_TRAINING_PER_SAVING", 0)
    whole = train("thesis-7", [None] * 5, epochs=4, out="whole")
    assert len({repr(each) for each in targets}) == 4

    kill_at[0] = 6
    with pytest.raises(KeyboardInterrupt):
        train("thesis-7", [None] * 5, epochs=4)
    kill_at[0] = None
    resumed = train("thesis-7", [None] * 5, epochs=4)
    assert targets[4:] == targets[:4]
    ours, theirs = (load_file(folder / "weights.safetensors") for folder in (whole, resumed))
    assert all((ours[name] == theirs[name]).all() for name in ours)


def test_the_encoder_has_a_learning_rate_of_its_own(tiny_recipe, tmp_path):
    def weights(rate):
        recipe = tiny_recipe(
            "thesis-7", epochs=1, learning_rate=rate, encoder_rate_and_warmup=(0, 1)
        )
        out = tmp_path / str(rate)
        training.train_threads([threads_file(tmp_path, [2] * 4)], out, Run("own", recipe))
        return load_file(out / "weights.safetensors")

    slow, fast = weights(0.01), weights(0.1)
    moved = {name.split(".")[0] for name in slow if (slow[name] != fast[name]).any()}
    assert moved == {"decoder", "head"}


def test_triton_serves_a_network_and_a_deletion_takes_its_words_out(train, out, tmp_path):
    model, port = train("thesis-1", epochs=50), free_port()
    request = json.dumps({"title": HEADLINE, "comments": comments_liking(2)}).encode()
    address = f"127.0.0.1:{port}"
    with triton_on(port, tmp_path / "log", "--model", model):
        answers = TritonClient(address, "threads", 60).answer([request])
        assert answers == Engine(model).answer([request])
        run("backfill", "threads", threads_file(tmp_path, [2]), "--out", out, "--server", address)
        row = current(out, "summaries")["0"]
        assert (row["method"], row["summary"]) == ("abstractive", json.loads(answers[0])["summary"])

        deletion = {"type": "delete", "thread_id": 0, "comment_id": 2}
        file = write_lines(tmp_path / "deletion.jsonl", deletion)
        run("backfill", "threads", file, "--out", out, "--server", address)
    assert "air" not in current(out, "summaries")["0"]["summary"]
    assert b"helps every child" not in (out / "_state" / "state.sqlite").read_bytes()


def test_the_baselines_from_the_command_line(tmp_path, out):
    thread = {"thread_id": "t", "comments": comments_liking(2), "references": [VIEWS[2]]}
    file, saved = write_lines(tmp_path / "one.jsonl", thread, b"{broken"), tmp_path / "saved.jsonl"
    options = ["--max-words", 12, "--save-summaries", saved]
    for name in ("most-liked", "lead", "centroid"):
        training.train_threads([file], tmp_path / name, Run(name, RECIPES[name]))
        options += ["--model", tmp_path / name]
    result = run("evaluate", "threads", file, *options, "--json")
    liked, lead, centroid = json.loads(result.stdout)
    summaries = json.loads(saved.read_text())
    assert summaries[liked["model"]].startswith(VIEWS[2])
    assert summaries[lead["model"]] == f"{VIEWS[0]} {VIEWS[1]}"
    assert centroid["words"] == 12
    assert (liked["rouge1"], lead["first_model_leads_by"]["rouge1"]["difference"]) == (66.67, 66.67)
    assert "one.jsonl:2: invalid JSON" in result.stderr
    assert "Weighted recall" in run("evaluate", "threads", file, *options).stdout

    run("backfill", "threads", file, "--out", out, "--model", tmp_path / "most-liked")
    assert current(out, "summaries")["t"]["summary"].startswith(VIEWS[2])


def test_too_few_threads_and_options_for_titles_are_refused(train, tmp_path, out):
    with pytest.raises(GistlineError, match="1 of 1 threads are usable"):
        train("thesis-7", [2])
    file = threads_file(tmp_path, [2])
    refusal = run("train", "threads", file, "--out", out, "--folds", 2, status=2)
    assert "--folds is for titles" in refusal.stderr
