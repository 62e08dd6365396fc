// Package dbt reads the artifacts that one invocation of dbt has written. It goes by the schemas that dbt publishes:
// run-results v5 and v6, with the manifests of the same releases.
package dbt

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// Status is dbt's word for what became of a node.
type Status string

// The statuses that are no error. A test passes, fails or warns, and any other node succeeds or has nothing to do.
const (
	Pass    Status = "pass"
	Fail    Status = "fail"
	Warn    Status = "warn"
	Skipped Status = "skipped"
	Success Status = "success"
	NoOp    Status = "no-op"
)

// Invocation is what dbt did.
type Invocation struct {
	Version string
	// Manifest is the SHA-256 of manifest.json.
	Manifest string
	// Tests are the data tests and unit tests, and Others the models, seeds, snapshots and hooks. Both are in the order
	// of their IDs.
	Tests, Others []Node
}

// Node is a thing that dbt was asked to build or to test.
type Node struct {
	// Name is dbt's unique ID if the short one is missing, or is shared with another node.
	Name    string
	Status  Status
	Message string
	// Failures is nil unless the node is a test that ran.
	Failures *int64
	// SQL is empty if dbt did not get as far as compiling it.
	SQL string
	// OnlyWarns is set for a test whose severity is warn.
	OnlyWarns bool
	// Definition is a digest of all that decides whether a test passes, apart from what it tests.
	Definition string
}

// ErrNoResults means that dbt ended before it ran anything, or wrote elsewhere.
var ErrNoResults = errors.New("wrote no run_results.json")

type metadata struct {
	Version    string `json:"dbt_version"`
	Invocation string `json:"invocation_id"`
}

type runResults struct {
	Metadata metadata `json:"metadata"`
	Results  []result `json:"results"`
}

type result struct {
	ID       string `json:"unique_id"`
	Status   Status `json:"status"`
	Message  string `json:"message"`
	Failures *int64 `json:"failures"`
	SQL      string `json:"compiled_code"`
}

type manifest struct {
	Metadata  metadata              `json:"metadata"`
	Nodes     map[string]definition `json:"nodes"`
	UnitTests map[string]definition `json:"unit_tests"`
}

type definition struct {
	Name string `json:"name"`
	// Only in a test do these have set types. A model may use the same keys for anything.
	Config struct {
		Severity json.RawMessage `json:"severity"`
		ErrorIf  json.RawMessage `json:"error_if"`
		FailCalc json.RawMessage `json:"fail_calc"`
		Limit    json.RawMessage `json:"limit"`
	} `json:"config"`
	// Only a unit test has these.
	Model  string          `json:"model"`
	Given  json.RawMessage `json:"given"`
	Expect json.RawMessage `json:"expect"`
}

// Read reads the folder that was dbt's target path.
func Read(target fs.FS) (Invocation, error) {
	var run runResults
	var project manifest
	_, err := readJSON(target, "run_results.json", &run)
	if errors.Is(err, fs.ErrNotExist) {
		return Invocation{}, ErrNoResults
	} else if err != nil {
		return Invocation{}, err
	}
	digest, err := readJSON(target, "manifest.json", &project)
	if err != nil {
		return Invocation{}, err
	}
	if run.Metadata.Invocation == "" || run.Metadata.Invocation != project.Metadata.Invocation {
		return Invocation{}, errors.New("left a run_results.json and a manifest.json that are not of one invocation; " +
			"end the command with dbt build or dbt test")
	}
	found := Invocation{Version: run.Metadata.Version, Manifest: digest}
	slices.SortFunc(run.Results, func(a, b result) int { return strings.Compare(a.ID, b.ID) })
	uses := map[string]int{}
	for _, one := range run.Results {
		uses[project.nameOf(one.ID)]++
	}
	for _, one := range run.Results {
		node := project.nodeOf(one)
		if uses[node.Name] > 1 {
			node.Name = one.ID
		}
		switch kind, _, _ := strings.Cut(one.ID, "."); kind {
		case "test", "unit_test":
			found.Tests = append(found.Tests, node)
		case "exposure", "saved_query":
			// dbt lists these, and builds nothing for them.
		default:
			found.Others = append(found.Others, node)
		}
	}
	return found, nil
}

func (m manifest) nameOf(id string) string {
	if unit, ok := m.UnitTests[id]; ok {
		return unit.Model + "." + unit.Name
	}
	return cmp.Or(m.Nodes[id].Name, id)
}

func (m manifest) nodeOf(r result) Node {
	config := m.Nodes[r.ID].Config
	node := Node{
		Name: m.nameOf(r.ID), Status: r.Status, Message: strings.TrimSpace(r.Message), Failures: r.Failures,
		SQL: strings.TrimSpace(r.SQL), OnlyWarns: strings.EqualFold(string(config.Severity), `"warn"`),
	}
	decisive := fmt.Appendf(nil, "%q %t %q %q %q", node.SQL, node.OnlyWarns, config.ErrorIf, config.FailCalc,
		config.Limit)
	if unit, ok := m.UnitTests[r.ID]; ok {
		// Its SQL holds that of the model, which is what one mends.
		decisive = fmt.Appendf(nil, "%q %q", unit.Given, unit.Expect)
	}
	node.Definition = fmt.Sprintf("%x", sha256.Sum256(append(decisive, r.ID...)))
	return node
}

// maxArtifactBytes is several times the manifest of a project with ten thousand models.
const maxArtifactBytes = 1 << 30

// readJSON also gives the SHA-256 of the file.
func readJSON[T any](target fs.FS, name string, into *T) (digest string, err error) {
	if info, err := fs.Stat(target, name); err == nil && info.Size() > maxArtifactBytes {
		return "", fmt.Errorf("wrote a %s of over %d GB, which is more than Weir reads", name, maxArtifactBytes>>30)
	}
	data, err := fs.ReadFile(target, name)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return "", fmt.Errorf("left no %s that can be read: %w", name, err)
	}
	return fmt.Sprintf("%x", sha256.Sum256(data)), nil
}
