// Package skip is the one way for a test to leave something out. go test shows a skip only with -v, so this package
// also lists each in the file that WEIR_TEST_SKIPS names, which make test prints at its end.
package skip

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
)

// optional are the suites that even CI may lack, since no script can start their servers. CONTRIBUTING.md names them.
var optional = []string{"SQL Server", "Oracle"}

// Missing skips a test whose suite needs something that this machine lacks. If WEIR_TEST_STRICT is set, as it is in
// CI, it fails the test instead.
func Missing(t testing.TB, suite, remedy string) {
	t.Helper()
	MissingInPart(t, suite, remedy)
	t.Skipf("%s: %s", suite, remedy)
}

// MissingInPart is Missing for a test that goes on without the part that it cannot do.
func MissingInPart(t testing.TB, suite, remedy string) {
	t.Helper()
	if os.Getenv("WEIR_TEST_STRICT") != "" && !slices.Contains(optional, suite) {
		t.Fatalf("the %s suite may not be skipped here: %s", suite, remedy)
	}
	record(t, "missing", suite+": "+remedy)
}

// Inapplicable skips a case that would mean nothing here, such as one of a feature that the database does not have.
// No program or server would change that, so CI accepts it.
func Inapplicable(t testing.TB, why string) {
	t.Helper()
	record(t, "inapplicable", t.Name()+": "+why)
	t.Skip(why)
}

func record(t testing.TB, kind, line string) {
	t.Helper()
	path := os.Getenv("WEIR_TEST_SKIPS")
	if path == "" {
		return
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	if err == nil {
		_, err = fmt.Fprintln(file, kind, line)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}
