package formatstest

import (
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// Parquet makes a file from structs, whose fields have the library's tags.
func Parquet[Row any](t testing.TB, rows []Row, options ...parquet.WriterOption) string {
	var file strings.Builder
	Must(t, parquet.Write(&file, rows, options...))
	return file.String()
}
