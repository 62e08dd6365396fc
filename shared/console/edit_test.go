package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/yamledit"
)

func TestADraftIsHandedBackOnlyToTheConsolesOwnPage(t *testing.T) {
	f := newFixture(t)
	draft := url.Values{"state": {`{"view":"yaml"}`}, "source": {`"><b>typed`}, "do": {"save"}, "csrf": {"old"}}
	for secret, status := range map[string]int{"": http.StatusUnauthorized, f.session("builder", api.Admin): http.StatusForbidden} {
		held := f.send(secret, http.MethodPost, editorPath, draft, "Origin", ownURL)
		f.expect(held, status, "Your draft is kept", "&#34;&gt;&lt;b&gt;typed")
		if strings.Contains(held.Body.String(), `value="save"`) {
			t.Error("the page would save the draft unseen")
		}
		for _, headers := range [][]string{nil, {"Origin", "http://127.0.0.1:9"}} {
			if page := f.send(secret, http.MethodPost, editorPath, draft, headers...).Body.String(); strings.Contains(page, "typed") {
				t.Errorf("a form with the headers %q is handed back", headers)
			}
		}
	}
}

func (f *fixture) admin() (*client.Client, func(value string, path ...string) definitions.EditRequest) {
	admin := client.InProcessAs(f.options.API, f.token("builder", api.Admin))
	newest, err := api.GetDefinitions.Call(f.Context(), admin, api.VersionQuery{})
	must(f.T, err)
	return admin, func(value string, path ...string) definitions.EditRequest {
		parsed, err := yamledit.FromJSON([]byte(value))
		must(f.T, err)
		return definitions.EditRequest{Base: newest.Version, Edits: []edits.Edit{edits.Setting(path, parsed)}}
	}
}

func TestAConnectionToNothingFailsItsTest(t *testing.T) {
	admin, setting := newFixture(t).admin()
	// A test that created what it looked for would pass the second time.
	for range 2 {
		for address, fault := range map[string]string{"file:.": "", "sqlite:dw.db": "", "file:gone": "does not exist", "file:in.csv": "not a folder", "sqlite:typo.db": "does not exist"} {
			tested, err := api.TestConnection.Call(t.Context(), admin, api.With(api.ConnectionTest{EditRequest: setting(`"`+address+`"`, "connections", "new"), Connection: "new"}))
			must(t, err)
			if !strings.Contains(tested.Fault, fault) || fault == "" && tested.Fault != "" {
				t.Errorf("%s gives %q", address, tested.Fault)
			}
		}
	}
}

func TestNoFormStoresAPassword(t *testing.T) {
	admin, setting := newFixture(t).admin()
	withEnv := func(env string) definitions.EditRequest {
		return setting(`{"steps": [{"name": "a", "shell": {"run": "true", "env": `+env+`}}]}`, "groups", "new")
	}
	for _, c := range []struct {
		request definitions.EditRequest
		refused bool
	}{
		{setting(`"oracle://weir/marker@127.0.0.1:1/db"`, "connections", "new"), true},
		{setting(`"oracle://weir@127.0.0.1:1/db"`, "connections", "new"), false},
		{setting(`"postgres:host=127.0.0.1 password=typed"`, "connections", "new"), true},
		{withEnv(`{"PGPASSWORD": "typed"}`), true},
		{withEnv(`{"PGPASSWORD": "${secret:dw}", "PASSWORD_FILE": "a.txt"}`), false},
	} {
		preview, err := api.PreviewEdit.Call(t.Context(), admin, api.With(c.request))
		must(t, err)
		if c.refused != (len(preview.Problems) > 0) || c.refused && !strings.Contains(preview.Problems[0].Message, "holds a password") {
			t.Errorf("%+v has the problems %v", c.request.Edits, preview.Problems)
		}
	}
}

func TestOnlyAnAdminInspectsAFile(t *testing.T) {
	f := newFixture(t)
	for role, status := range map[api.Role]int{api.Operator: http.StatusForbidden, api.Admin: http.StatusConflict} {
		if _, err := api.InspectFile.Call(t.Context(), client.InProcessAs(f.options.API, f.token(string(role), role)), api.With(api.SourceFile{File: "gone.csv"})); client.StatusOf(err) != status {
			t.Errorf("an %s gets %v", role, err)
		}
	}
}
