// Package services gives tests the servers and data that make test provides, and skips those that lack them.
package services

import (
	"os"
	"testing"

	"github.com/weir-etl/weir/tests/skip"
)

// Data returns the folder of public data sets.
func Data(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("WEIR_TEST_DATA")
	if dir == "" {
		skip.Missing(t, "public data", "set WEIR_TEST_DATA to a folder with the data sets that CONTRIBUTING.md lists")
	}
	return dir
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}
