package dbt_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"
	"testing/fstest"

	"github.com/weir-etl/weir/shared/steps/audit/dbt"
)

func folder(results, manifest []byte) fstest.MapFS {
	return fstest.MapFS{"run_results.json": {Data: results}, "manifest.json": {Data: manifest}}
}

func TestTestsOfOneNameAreToldApart(t *testing.T) {
	const metadata = `{"metadata": {"invocation_id": "a"}, `
	manifest := []byte(metadata + `"nodes": {"test.a.t": {"name": "t"}, "test.b.t": {"name": "t"}, "test.a.u": {"name": "u"}}}`)
	found, err := dbt.Read(folder([]byte(metadata+`"results": [{"unique_id": "test.b.t"}, {"unique_id": "test.a.u"},
		{"unique_id": "test.a.t"}, {"unique_id": "exposure.a.board", "status": "skipped"}]}`), manifest))
	if err != nil || len(found.Others) > 0 || found.Manifest != fmt.Sprintf("%x", sha256.Sum256(manifest)) {
		t.Fatalf("got %+v, %v", found, err)
	}
	for i, want := range []string{"test.a.t", "u", "test.b.t"} {
		if got := found.Tests[i].Name; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	recorded := func(name string) []byte {
		data, err := os.ReadFile("testdata/failed/" + name)
		if err != nil {
			f.Fatal(err)
		}
		return data
	}
	f.Add(recorded("run_results.json"), recorded("manifest.json"))
	f.Fuzz(func(t *testing.T, results, manifest []byte) {
		found, err := dbt.Read(folder(results, manifest))
		if (err == nil) != (found.Manifest != "") {
			t.Errorf("got the digest %q with the error %v", found.Manifest, err)
		}
	})
}
