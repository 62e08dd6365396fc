package commands_test

import (
	"testing"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/advice/commands"
)

func TestEachActionAsACommand(t *testing.T) {
	safe := advice.Rollback("g/1")
	safe.Safe = true
	options := advice.RerunOptions{Params: map[string]string{"b": "it's", "a": "1"}, File: "my file", Through: "3"}
	for _, test := range []struct {
		action advice.Action
		want   string
	}{
		{advice.Run("g/1"), "weir -C p run g --cycle 1"},
		{advice.Rerun("g/1/s", advice.RerunOptions{}), "weir -C p rerun g/1/s"},
		{advice.Rerun("g/1", options),
			`weir -C p rerun g/1 --param a=1 --param 'b=it'\''s' --file 'my file' --through 3`},
		{advice.Rollback("g/1"), "weir -C p rollback g/1"},
		{safe, "weir -C p rollback g/1 --yes"},
		{advice.Stop("g/1"), "weir -C p stop g/1"},
		{advice.Backfill("g", "1", "3"), "weir -C p backfill g --from 1 --to 3"},
		{advice.Adopt("g"), "weir -C p adopt g"},
		{advice.AdoptStep("g", "s", "p/e/g/s"), "weir -C p adopt g --step s --from p/e/g/s"},
		{advice.Apply(), "weir -C p apply"},
		{advice.Overwrite("abc"), "weir -C p apply --overwrite abc"},
		{advice.Pull(), "weir -C p pull"},
		{advice.Worker(""), "weir -C p worker"},
		{advice.Worker("etl1"), "weir -C p worker --host etl1"},
		{advice.Status("g/1"), "weir -C p status g/1"},
		{advice.ListRuns(), "weir -C p status"},
		{advice.Evidence("g/1/s"), "weir -C p evidence g/1/s"},
		{advice.Logs("g/1/s"), "weir -C p logs g/1/s"},
		{advice.Ledger("g/1"), "weir -C p ledger g/1"},
		{advice.ListWorkers(), "weir -C p workers"},
		{advice.AddNote(), "add a note, with --note"},
		{advice.AddEarly(), "add --early"},
		{advice.AddParam("n"), "give it with --param n=VALUE"},
		{advice.AddFile(), "weir rerun --file"},
		{advice.AddEnv("prod"), "add --env prod"},
		{advice.AddName(), "Add --as NAME to approve under another name"},
		{advice.Action{Kind: "of a newer Weir", Text: "do that"}, "do that"},
	} {
		got := commands.Flags{Before: []string{"-C", "p"}}.Word(advice.Sprintf("Next: %s.", test.action))
		if got != "Next: "+test.want+"." {
			t.Errorf("%q became %q, want %q", test.action, got, test.want)
		}
	}
}

func TestARecordOfAnEarlierReleaseKeepsItsCommand(t *testing.T) {
	const stored = "rerun it, or the step that made the rows: weir rerun g/1/s"
	if got := (commands.Flags{Before: []string{"-C", "p"}}).Word(advice.Message{Text: stored}); got != stored {
		t.Errorf("got %q", got)
	}
}
