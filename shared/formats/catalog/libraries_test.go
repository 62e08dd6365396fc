package catalog_test

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/formats/formatstest"
)

var callColumns = []string{"id", "caller", "region", "charge", "day"}

// BenchmarkLibraries shows whether Weir's own readers of workbooks and of XML still earn their place. Each library
// does less than Weir: excelize gives raw values and leaves dates as numbers, and encoding/xml only gives tokens.
func BenchmarkLibraries(b *testing.B) {
	for _, c := range []struct {
		file, library string
		write         func(b *testing.B, count int) string
		read          func(path string) (int, error)
	}{
		{"a.xlsx", "excelize", callsAsWorkbook, countWithExcelize},
		{"a.xml", "stdlib", callsAsXML, countWithEncodingXML},
	} {
		for _, count := range []int{1000, 200_000} {
			path := filepath.Join(b.TempDir(), c.file)
			formatstest.Must(b, os.WriteFile(path, []byte(c.write(b, count)), 0o600))
			name := fmt.Sprintf("%s/%d/", filepath.Ext(path)[1:], count)
			b.Run(name+"weir", func(b *testing.B) { measure(b, countWithWeir, path, count) })
			b.Run(name+c.library, func(b *testing.B) { measure(b, c.read, path, count) })
		}
	}
}

// call has one text that no other row has, and one that many share.
func call(id int) []any {
	day := time.Date(2026, 11, 1+id%30, 0, 0, 0, 0, time.UTC)
	return []any{id, fmt.Sprintf("+86 138 %08d", id*7), fmt.Sprint("Region ", id%17), float64(id%9999) / 100, day}
}

func callsAsWorkbook(b *testing.B, count int) string {
	rows := [][]any{nil}
	for _, name := range callColumns {
		rows[0] = append(rows[0], name)
	}
	for id := range count {
		rows = append(rows, call(id))
	}
	return formatstest.Workbook(b, rows, nil)
}

func callsAsXML(_ *testing.B, count int) string {
	var text strings.Builder
	for id := range count {
		text.WriteString("<call>")
		for i, value := range call(id) {
			fmt.Fprintf(&text, "<%s>%v</%[1]s>", callColumns[i], value)
		}
		text.WriteString("</call>\n")
	}
	return "<calls>\n" + text.String() + "</calls>\n"
}

// measure reports the processor time of one reading, and the most that the heap grew during any.
func measure(b *testing.B, read func(path string) (int, error), path string, want int) {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	before := heapBytes()
	peak := before
	done := make(chan struct{})
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for {
			peak = max(peak, heapBytes())
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	began := processorTime(b)
	for b.Loop() {
		if got, err := read(path); got != want || err != nil {
			b.Errorf("read %d of %d rows: %v", got, want, err)
		}
	}
	b.ReportMetric((processorTime(b)-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
	close(done)
	sampling.Wait()
	b.ReportMetric(float64(peak-before)/1e6, "peak-MB")
}

func heapBytes() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	formatstest.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func countWithWeir(path string) (count int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	open := func(offset int64) (io.Reader, error) { return io.NewSectionReader(file, offset, size), nil }
	opened, err := catalog.Open(catalog.Stored{Name: path, Size: size, Open: open},
		"", formats.Options{Names: callColumns})
	if err != nil {
		return 0, err
	}
	defer opened.Close()
	_, _, err = readAll(opened, func(formats.Head, *formats.Record) { count++ })
	return count, err
}

func countWithExcelize(path string) (count int, err error) {
	book, err := excelize.OpenFile(path)
	if err != nil {
		return 0, err
	}
	defer book.Close()
	rows, err := book.Rows("Sheet1")
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for ; rows.Next(); count++ {
		if _, err := rows.Columns(excelize.Options{RawCellValue: true}); err != nil {
			return 0, err
		}
	}
	const header = 1
	return count - header, rows.Error()
}

func countWithEncodingXML(path string) (count int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	decoder := xml.NewDecoder(bufio.NewReaderSize(file, 64<<10))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return count, nil
		}
		if err != nil {
			return 0, err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "call" {
			count++
		}
	}
}
