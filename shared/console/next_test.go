package console

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/api"
)

func TestActionsBecomeLinks(t *testing.T) {
	options := advice.RerunOptions{Params: map[string]string{"n": `"<&`}, File: "b.csv", Through: "3"}
	for _, test := range []struct {
		role   api.Role
		action advice.Action
		want   string
	}{
		{api.Viewer, advice.ListRuns(), `<a href="/runs">the overview</a>`},
		{api.Viewer, advice.Ledger("a/1"), `<a href="/runs/a/1/ledger">the ledger of a/1</a>`},
		{api.Viewer, advice.Evidence("a/1/b"), `<a href="/runs/a/1/steps/b/gate">open the evidence of a/1/b</a>`},
		{api.Viewer, advice.Stop("a/1"), `stop a/1`},
		{api.Operator, advice.Stop("a/1"), `<a href="/runs/a/1/stop">stop a/1</a>`},
		{api.Operator, advice.Rollback("a/1/b"), `<a href="/runs/a/1/steps/b/rollback">roll back a/1/b</a>`},
		{api.Operator, advice.Run("a/1"), `<a href="/groups/a/start?cycle=1">start a/1</a>`},
		{api.Operator, advice.Backfill("a", "1", "3"),
			`<a href="/groups/a/backfill?from=1&amp;to=3">backfill a from 1 to 3</a>`},
		{api.Operator, advice.Rerun("a/1", options),
			`<a href="/runs/a/1/rerun?file=b.csv&amp;param.n=%22%3C%26&amp;through=3">` +
				`rerun a/1 with n=&#34;&lt;&amp; with the file b.csv through 3</a>`},
		{api.Admin, advice.AddNote(), `add a note`},
		{api.Operator, advice.AddEarly(), `tick Early`},
		{api.Viewer, advice.Adopt("a"), `<code>weir adopt a</code>`},
		{api.Operator, advice.AdoptStep("a", "b", "<c"), `<code>weir adopt a --step b --from &#39;&lt;c&#39;</code>`},
		{api.Admin, advice.Pull(), `<code>weir pull</code>`},
	} {
		links := linker{caller: api.Caller{Roles: []api.Role{test.role}}}
		got := links.explained(advice.Sprintf("the <b> way on: %s", test.action).Err())
		if want := "The &lt;b&gt; way on: " + test.want + "."; string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestALinkFillsInItsFormAndChangesNothing(t *testing.T) {
	f := newFixture(t)
	operator := f.session("olga", api.Operator)
	f.expect(f.send(operator, http.MethodGet, "/runs/daily/2026-11-01", nil), http.StatusNotFound,
		`There is no run daily/2026-11-01: <a href="/runs">the overview</a> lists the runs.`)
	const run = "/runs/daily/2026-11-30"
	f.expect(f.send(operator, http.MethodGet, run+"/steps/land/rerun?through=2026-12-02&file=new.csv", nil),
		http.StatusOK, `name="through" value="2026-12-02"`, `name="file" value="new.csv"`,
		"reads the corrected file new.csv")
	f.expect(f.send(operator, http.MethodGet, "/groups/daily/backfill?from=2026-11-27&to=2026-11-28", nil),
		http.StatusOK, "2 runs will be created")
	// What is typed into the form counts, and not the address that it is sent back to.
	f.expect(f.send(operator, http.MethodPost, run+"/rerun?through=2026-12-02", url.Values{"through": {""}}),
		http.StatusOK, `name="through" value=""`)
	f.expect(f.send(operator, http.MethodGet, gateOfDay, nil), http.StatusOK, "Only an auditor can decide.")
}
