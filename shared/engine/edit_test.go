package engine_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/yamledit"
)

const included = "groups/g.yaml"

var written = spec.Files{
	spec.MainFile: "name: p # the project\ninclude: [groups/*.yaml]\nconnections:\n  dw: sqlite:a.db\n",
	included: `groups:
  g:
    steps:
      - name: a
        retries: 1 # the line is slow
        sql: {connection: dw, file: a.sql}
      - name: b
        needs: [a]
        shell: first
`,
	"a.sql": "select 1",
}

func altered(files spec.Files, name, old, with string) spec.Files {
	files = maps.Clone(files)
	files[name] = strings.Replace(files[name], old, with, 1)
	return files
}

func setting(path, text string) edits.Edit {
	return edits.Setting(strings.Split(path, "/"), yamledit.NewText(text))
}

func deleting(path string) edits.Edit {
	return edits.Edit{Op: edits.Delete, Path: strings.Split(path, "/")}
}

type editing struct {
	*world
	t *testing.T
}

func startEditing(t *testing.T) editing {
	w := editing{newWorld(t, t.TempDir()), t}
	w.must(w.offer(definitions.ApplyRequest{Files: written}))
	return w
}

func (w editing) offer(request definitions.ApplyRequest) error {
	_, err := w.Definitions.Apply(w.t.Context(), operator, request)
	return err
}

func (w editing) newest() definitions.Definitions {
	newest, err := w.Definitions.Files(w.t.Context(), "")
	w.must(err)
	return newest
}

func (w editing) save(changes ...edits.Edit) error {
	_, err := w.Definitions.SaveEdit(w.t.Context(), ledger.Actor{Name: "editor"}, definitions.EditRequest{Base: w.newest().Version, Edits: changes, Note: "why"})
	return err
}

func (w editing) refuses(err error, ground refusal.Ground, want string) {
	w.t.Helper()
	if refusal, ok := errors.AsType[*refusal.Error](err); !ok || refusal.Ground != ground || !strings.Contains(worded(err), want) {
		w.t.Errorf("got %v, want a refusal with %q", err, want)
	}
}

func (w editing) holds(want spec.Files) {
	w.t.Helper()
	if got := w.newest().Files; !maps.Equal(got, want) {
		w.t.Errorf("the newest version is %q, want %q", got, want)
	}
}

func TestAnEditIsAVersion(t *testing.T) {
	w := startEditing(t)
	base := w.newest().Version
	w.must(w.save(setting("groups/g/steps/0/retries", "3")))
	w.holds(altered(written, included, "retries: 1", "retries: 3"))
	versions, err := w.Definitions.Versions(t.Context())
	if v := versions[0]; err != nil || len(versions) != 2 || v.Previous != base || v.Author.Name != "editor" || v.Note != "why" || v.Detail != "group g" {
		t.Errorf("got %+v, %v", versions, err)
	}
	_, err = w.Definitions.SaveEdit(t.Context(), operator, definitions.EditRequest{Base: base, Edits: []edits.Edit{setting("timezone", "UTC")}})
	w.refuses(err, refusal.Conflict, "have changed since version "+base)

	preview, err := w.Definitions.PreviewEdit(t.Context(), definitions.EditRequest{Base: base, Edits: []edits.Edit{setting("groups/g/steps/0/retries", "x")}})
	if p := preview.Problems[0]; err != nil || p.File != included || p.Line != 5 || strings.Join(p.Path, "/") != "groups/g/steps/0/retries" {
		t.Errorf("got %+v, %v", preview, err)
	}
	w.must(w.save(setting("groups/g/steps/0/sql/run", "select 2"), deleting("groups/g/steps/0/sql/file")))
	if _, kept := w.newest().Files["a.sql"]; kept {
		t.Error("a file that nothing names is still stored")
	}
}

func TestWhatIsInUseStays(t *testing.T) {
	w := startEditing(t)
	w.refuses(w.save(deleting("connections/dw")), refusal.Conflict, "connection dw cannot be deleted or renamed, because it is still used by step g/a")
	w.refuses(w.save(deleting("groups/g/steps/0")), refusal.Conflict, "step g/a cannot be deleted or renamed, because it is still used by step g/b")
	w.start()
	w.refuses(w.save(deleting("groups/g")), refusal.Conflict, "still used by run "+theRun.String())
	w.holds(written)
}

func TestAGroupWithRunsIsNotRenamed(t *testing.T) {
	w := startEditing(t)
	rename := func(from, to string) edits.Edit {
		return edits.Edit{Op: edits.Rename, Path: []string{"groups", from}, Name: to}
	}
	w.must(w.save(rename("g", "h")))
	w.must(w.save(rename("h", "g")))
	w.start()
	w.settle()
	w.refuses(w.save(rename("g", "h")), refusal.Conflict, "weir adopt h")
}

func TestNoEditStoresAPassword(t *testing.T) {
	w := startEditing(t)
	const url = "postgres://etl:hunter2@db/dw"
	for _, edit := range []edits.Edit{
		setting("connections/dw", url),
		setting("environments/prod/connections/dw", url),
		{Op: edits.YAML, Path: []string{"connections", "dw"}, Text: "dw: " + url},
		{Op: edits.File, Name: spec.MainFile, Text: strings.Replace(written[spec.MainFile], "sqlite:a.db", url, 1)},
	} {
		err := w.save(edit)
		w.refuses(err, refusal.Invalid, "holds a password")
		preview, _ := w.Definitions.PreviewEdit(t.Context(), definitions.EditRequest{Base: w.newest().Version, Edits: []edits.Edit{edit}})
		if strings.Contains(err.Error(), "hunter2") || len(preview.Changes) > 0 {
			t.Errorf("the password is shown: %v, %+v", err, preview)
		}
	}
}

func TestApplyKeepsEditsThatItHasNotSeen(t *testing.T) {
	w := startEditing(t)
	w.must(w.save(setting("groups/g/steps/0/retries", "2")))
	w.must(w.save(setting("groups/g/steps/0/retries", "3")))
	edited, elsewhere, clashing := w.newest().Files, altered(written, included, "first", "second"), altered(written, included, "retries: 1", "retries: 9")
	both := altered(edited, included, "first", "second")
	for _, stale := range []spec.Files{written, elsewhere, clashing} {
		w.refuses(w.offer(definitions.ApplyRequest{Files: stale, Overwrite: "an older version"}), refusal.Conflict, "lack what editor edited")
	}

	// As run and serve apply.
	w.must(w.offer(definitions.ApplyRequest{Files: written, KeepEdits: true}))
	w.holds(edited)
	w.must(w.offer(definitions.ApplyRequest{Files: elsewhere, KeepEdits: true}))
	w.holds(both)
	if applied, err := w.Definitions.Apply(t.Context(), operator, definitions.ApplyRequest{Files: clashing, KeepEdits: true}); err != nil || !strings.Contains(applied.Withheld, included) {
		t.Errorf("got %+v, %v", applied, err)
	}
	w.holds(both)

	// Files that have the edit in their text need no mark, and one clone's apply lets no other off.
	w.must(w.offer(definitions.ApplyRequest{Files: altered(edited, included, "first", "third")}))
	w.refuses(w.offer(definitions.ApplyRequest{Files: written}), refusal.Conflict, "weir pull")

	pulled, err := w.Definitions.Pull(t.Context(), definitions.PullRequest{Files: written})
	w.must(err)
	w.must(w.offer(definitions.ApplyRequest{Files: clashing, Seen: pulled.Seen}))

	// The same version comes again, but is another edit.
	w.must(w.offer(definitions.ApplyRequest{Files: written, Seen: pulled.Seen}))
	w.must(w.save(setting("groups/g/steps/0/retries", "3")))
	w.refuses(w.offer(definitions.ApplyRequest{Files: written, Seen: pulled.Seen}), refusal.Conflict, "--overwrite "+w.newest().Version)
	w.must(w.offer(definitions.ApplyRequest{Files: written, Seen: pulled.Seen, Overwrite: w.newest().Version}))
	w.must(w.offer(definitions.ApplyRequest{Files: elsewhere, Seen: pulled.Seen}))
	w.holds(elsewhere)
}

func TestPullLosesNothing(t *testing.T) {
	w := startEditing(t)
	w.must(w.save(setting("groups/g/steps/0/retries", "3")))
	for want, files := range map[string]spec.Files{
		"groups/g.yaml updated":            written,
		"groups/g.yaml merged":             altered(written, included, "first", "second"),
		"groups/g.yaml clashes":            altered(written, included, "retries: 1", "retries: 9"),
		"a.sql kept groups/g.yaml updated": altered(written, "a.sql", "1", "2"),
		"a.sql added groups/g.yaml added":  {spec.MainFile: written[spec.MainFile]},
	} {
		pulled, err := w.Definitions.Pull(t.Context(), definitions.PullRequest{Files: files})
		var got []string
		for _, file := range pulled.Files {
			got = append(got, file.File, string(file.Outcome))
			if file.Outcome == definitions.PullMerged && *file.Text != altered(files, included, "retries: 1", "retries: 3")[included] {
				t.Errorf("merged as %s", *file.Text)
			}
		}
		if err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("got %v, %v, want %s", got, err, want)
		}
	}
}
