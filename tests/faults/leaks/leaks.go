// Package leaks plants one password in every kind of connection and channel, makes each fail, and looks for it.
package leaks

import (
	"encoding/base64"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/tests/services"
)

// A parser that misreads a URL must still reach nothing but loopback. So the user's name is an address, and in the
// password a slash comes before the @.
const (
	user = "127.0.0.1"
	// Password has words that occur nowhere else, so that any part of it shows, however it is escaped.
	Password = `Plover/Quince?Rowan#Sorrel%Teasel @Umbel:&"Vetch\`
)

// Run names the run in which every step fails.
const Run = "leaks/2026-11-30"

var marker = regexp.MustCompile("Plover|Quince|Rowan|Sorrel|Teasel|Umbel|Vetch|" +
	inBase64(0) + "|" + inBase64(1) + "|" + inBase64(2))

// inBase64 gives a piece of the password as mail and HTTP send it, in one of its three alignments.
func inBase64(skip int) string {
	return regexp.QuoteMeta(base64.StdEncoding.EncodeToString([]byte(Password[skip : skip+12])))
}

// Search fails the test if text holds any part of the password.
func Search(t *testing.T, where, text string) {
	t.Helper()
	if at := marker.FindStringIndex(text); at != nil {
		t.Errorf("the password is in %s: %q", where, text[max(0, at[0]-120):min(len(text), at[1]+100)])
	}
}

// Project is definitions in which every step fails.
type Project struct {
	// Connections name those that were planted, and Steps the steps.
	Connections, Steps []string

	connections, steps, alerts strings.Builder
}

// Plant starts the servers. secret stores a value, and returns a reference to it. Unless thorough is set, each kind
// fails in only three ways.
func Plant(t *testing.T, secret func(value string) string, thorough bool) *Project {
	p := &Project{}
	password := secret(Password)
	escaped := url.UserPassword(user, Password).String()
	for _, kind := range kinds(t) {
		address := func(credentials, host string) string {
			return kind.scheme + "://" + credentials + "@" + host + kind.rest
		}
		p.add(kind, "wrong", address(user+":"+password, kind.rejecting))
		p.add(kind, "unescaped", secret(address(user+":"+Password, kind.rejecting)))
		p.add(kind, "cut", secret(address(escaped, kind.cutting)))
		if !thorough {
			continue
		}
		p.add(kind, "wrong_whole", secret(address(escaped, kind.rejecting)))
		p.add(kind, "refused", address(user+":"+password, Refusing(t)))
		p.add(kind, "port", secret(address(escaped, "127.0.0.1:port")))
		p.add(kind, "option", secret(kind.scheme+"://"+kind.rejecting+"/weir?pasword="+url.QueryEscape(Password)))
		p.add(kind, "scheme", secret(strings.Replace(address(escaped, kind.rejecting), "://", "//", 1)))
	}
	p.step("shell",
		fmt.Sprintf(`shell: {run: 'echo "$A"; echo $B >&2; printf %%s "$C"; exit 1', env: {A: %q, B: %[1]q, C: %q}}`,
			password, secret("postgres://"+escaped+"@127.0.0.1/weir")))
	return p
}

// kind is a sort of server, with one that rejects the password and one that hangs up.
type kind struct{ scheme, rest, rejecting, cutting string }

func kinds(t *testing.T) []kind {
	scripted := func(scheme, rest string, talk script) kind {
		return kind{scheme, rest, listen(t, talk, true), listen(t, talk, false)}
	}
	actual := func(server services.FileServer, option string) kind {
		cutting, _ := services.Relay(t, server.URL.Host, 100, 1000)
		return kind{
			server.URL.Scheme, "/?" + url.Values{option: server.URL.Query()[option]}.Encode(), server.URL.Host, cutting,
		}
	}
	all := []kind{
		scripted("postgres", "/weir?sslmode=disable", postgres), scripted("mysql", "/weir", mysql),
		scripted("sqlserver", "?database=weir", parrot), scripted("oracle", "/weir", parrot),
		scripted("ftp", "/", ftp), scripted("smtp", "", smtp), scripted("http", "/hook", web),
		scripted("s3", "/in", web),
	}
	return append(all, actual(services.SFTP(t).FileServer, "host_key"), actual(services.FTP(t, "ftps"), "ca"))
}

func (p *Project) add(kind kind, way, address string) {
	name := kind.scheme + "_" + way
	channel := map[string]string{"http": `{webhook: %q}`,
		"smtp": `{smtp: %q, from: weir@example.com, to: [ops@example.com]}`}[kind.scheme]
	if channel != "" {
		channel = fmt.Sprintf(channel, address)
		fmt.Fprintf(&p.alerts, "  - %s\n", channel)
		p.step(name, "notify: {message: hello, to: ["+channel+"]}")
		return
	}
	// The definitions refuse an S3 URL with a password, unless it is hidden in a secret.
	if kind.scheme == "s3" && !strings.HasPrefix(address, "$") {
		return
	}
	p.Connections = append(p.Connections, name)
	fmt.Fprintf(&p.connections, "  %s: %q\n", name, address)
	if strings.Contains(kind.scheme, "ftp") || kind.scheme == "s3" {
		p.step(name, "transfer: {from: {connection: "+name+", file: calls.csv}}")
	} else {
		p.step(name, "sql: {connection: "+name+", run: select 1}")
	}
}

// AddBucket adds a step that reads from S3, with whatever credentials its process has.
func (p *Project) AddBucket(name string) {
	p.Connections = append(p.Connections, name)
	fmt.Fprintf(&p.connections, "  %s: s3://%[1]s/in\n", name)
	p.step(name, "transfer: {from: {connection: "+name+", file: calls.csv}}")
}

func (p *Project) step(name, action string) {
	p.Steps = append(p.Steps, name)
	fmt.Fprintf(&p.steps, "      - {name: %s, needs: [], %s}\n", name, action)
}

// YAML is the text of weir.yaml. Alerts also go to a channel that works.
func (p *Project) YAML(t *testing.T) string {
	return fmt.Sprintf("name: leaks\nconnections:\n%salerts:\n  - webhook: %s\n%sgroups:\n  leaks:\n    steps:\n%s",
		&p.connections, inbox(t), &p.alerts, &p.steps)
}

// CheckFailed makes sure that each step got as far as using its password.
func (p *Project) CheckFailed(t *testing.T, run queries.RunStatus) {
	for _, step := range run.Steps {
		if step.Status != state.Failed || strings.Contains(step.Reason, "cannot resolve") {
			t.Errorf("%s is %s: %s", step.Name, step.Status, step.Reason)
		}
	}
}

var (
	link = regexp.MustCompile(`href="(/(?:runs|logs|groups|catalogue|definitions|workers)[^"#?]*)"`)
	// belowAStep matches the forms that operate on a step, which repeat what its own page says.
	belowAStep = regexp.MustCompile(`^/runs/.*/steps/.*/`)
)

// Browse searches the API's replies about the run, and the console's pages. get must fail unless it is given one.
func (p *Project) Browse(t *testing.T, get func(path string) string) {
	t.Helper()
	paths := []string{
		"/", "/runs/" + Run, "/api/runs/" + Run, "/api/runs/" + Run + "/ledger",
		"/api/ledger", "/api/results", "/api/definitions",
	}
	for _, step := range p.Steps {
		paths = append(paths, "/api/runs/"+Run+"/steps/"+step+"/log")
	}
	seen := map[string]bool{}
	for ; len(paths) > 0; paths = paths[1:] {
		if path := paths[0]; !seen[path] && !belowAStep.MatchString(path) {
			seen[path] = true
			page := get(path)
			Search(t, path, page)
			for _, found := range link.FindAllStringSubmatch(page, -1) {
				paths = append(paths, html.UnescapeString(found[1]))
			}
		}
	}
	for _, step := range p.Steps {
		if !seen["/runs/"+Run+"/steps/"+step] {
			t.Errorf("no link led to the page of %s", step)
		}
	}
}
