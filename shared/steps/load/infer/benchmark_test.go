package infer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/steps/load/infer"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

func BenchmarkFiles(b *testing.B) {
	var text strings.Builder
	text.WriteString("id,name,day,at,amount,flag\n")
	for i := range 200_000 {
		fmt.Fprintf(&text, "%d,Name %d,2026-01-%02d,2026-01-02 10:%02d:00,%d.25,true\n", i, i%999, 1+i%28, i%60, i%9999)
	}
	dir := b.TempDir()
	formatstest.Must(b, os.WriteFile(filepath.Join(dir, "in.csv"), []byte(text.String()), 0o600))
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		_, err := infer.Files(b.Context(), disk.New(dir), loadspec.Source{File: "in.csv"})
		formatstest.Must(b, err)
	}
}
