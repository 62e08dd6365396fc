package scenarios

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-etl/weir/tests/skip"
)

// awkwardNote has each kind of character that programs escape differently in JSON.
const awkwardNote = "<a> & \"b\" \\ / 蚌埠 😀 \u2028 \x7f \t\nend"

func TestTheManualChecksASignatureWithoutWeir(t *testing.T) {
	for _, program := range []string{"python3", "openssl"} {
		if _, err := exec.LookPath(program); err != nil {
			skip.Missing(t, "Signatures", "install python3 and openssl")
		}
	}
	page, err := os.ReadFile("../../docs/gates.md")
	if err != nil {
		t.Fatal(err)
	}
	recipe := regexp.MustCompile("(?s)### Checking a signature without Weir.*?```sh\n(.*?)```").FindSubmatch(page)[1]

	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("in.csv", "id,amount\n1,0.0000001\n")
	write("weir.yaml", `
name: signed
connections: {dw: "sqlite:dw.db"}
groups:
  daily:
    steps:
      - name: land
        load: {from: {file: in.csv}, to: {connection: dw, table: t}, columns: {id: int, amount: float}, totals: [id]}
        checks: [{name: total, metric: {value: sum(amount), min: 0}}]
`)
	weir(t, dir, "run", "daily", "--cycle", "2026-11-30")
	weir(t, dir, "seal", "daily/2026-11-30", "--note", awkwardNote)
	write("weir.pub", weir(t, dir, "key"))
	weir(t, dir, "report", "--from", "2026-11-01", "--to", "2026-11-30", "--output", "report.json")
	report, err := os.ReadFile(filepath.Join(dir, "report.json"))
	if err != nil {
		t.Fatal(err)
	}
	for _, document := range []string{weir(t, dir, "certificate", "daily/2026-11-30"), string(report)} {
		for text, valid := range map[string]bool{document: true, strings.Replace(document, "蚌埠", "芜湖", 1): false} {
			write("2026-11-30.json", text)
			check := exec.Command("sh", "-c", string(recipe))
			check.Dir = dir
			if output, err := check.CombinedOutput(); (err == nil) != valid || !strings.Contains(document, "蚌埠") {
				t.Errorf("the recipe printed %q, and valid should be %v for:\n%s", output, valid, text)
			}
		}
	}
}
