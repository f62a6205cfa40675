"""The warnings for tables and profiles. test_official.py has those for PAN files."""

from tests.evaluation.helpers import score_columns


def test_authors_with_empty_labels_are_counted_as_unanswered(evaluate_tables, caplog):
    truth = "author,gender\n" + "".join(f"{index},female\n" for index in range(10))
    run = "author,lang,posts,gender,gender_prob_female\n0,en,1,female,0.7\n1,en,1,female,0.6\n"
    run += "".join(f"{index},,0,,\n" for index in range(2, 10))
    gender = evaluate_tables(truth, run)["languages"]["en"]["traits"]["gender"]
    assert (gender["accuracy"], gender["unanswered"]) == (0.2, 8)
    assert "8 unanswered authors (2, 3, 4, 5, 6, and 3 more), counted as wrong" in caplog.text


def test_long_id_lists_show_five_ids_and_a_count(evaluate_tables, caplog):
    truth = "author,team\n" + "".join(f"{index},a\n" for index in range(50))
    evaluate_tables(truth, "author,team\n0,a\n")
    assert "49 authors with no prediction, counted as wrong: 1, 2, 3, 4, 5, and 44" in caplog.text


def test_unused_true_label_is_named_beside_an_unknown_predicted_label(evaluate_tables, caplog):
    truth = "author,variety\n1,canada\n2,Blighty\n"
    evaluate_tables(truth, "author,variety\n1,canada\n2,great britain\n")
    assert "never uses the truth's 'Blighty', and predicts 'great britain'" in caplog.text


def test_unused_true_label_is_named_for_profiles(caplog):
    score_columns(team=("ab", "ac"))
    assert "never uses the truth's 'b', and predicts 'c'" in caplog.text


def test_ordinary_errors_give_no_warning(evaluate_tables, caplog):
    truth = "author,team\n1,a\n2,b\n"
    evaluate_tables(truth, "author,team\n1,a\n2,a\n")
    assert not caplog.text
    evaluate_tables(truth, "author,team,team_prob_b\n1,a,0.1\n2,c,0.4\n")
    assert not caplog.text
