// Package formatstest makes files for tests, without Weir's own writers.
package formatstest

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Gzip compresses content.
func Gzip(t testing.TB, content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(content))
	Must(t, err)
	Must(t, w.Close())
	return packed.String()
}

// Zip makes an archive from names and contents in turn.
func Zip(t testing.TB, members ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(members); i += 2 {
		member, err := w.Create(members[i])
		Must(t, err)
		_, err = member.Write([]byte(members[i+1]))
		Must(t, err)
	}
	Must(t, w.Close())
	return packed.String()
}

// Workbook puts rows on Sheet1 and then calls edit, unless it is nil.
func Workbook(t testing.TB, rows [][]any, edit func(*excelize.File)) string {
	book := excelize.NewFile()
	defer book.Close()
	for i, row := range rows {
		cell, _ := excelize.CoordinatesToCellName(1, i+1)
		Must(t, book.SetSheetRow("Sheet1", cell, &row))
	}
	if edit != nil {
		edit(book)
	}
	written, err := book.WriteToBuffer()
	Must(t, err)
	return written.String()
}

// Sheet makes a workbook around the XML inside one worksheet.
func Sheet(t testing.TB, inside string) string {
	related := func(kind, target string) string {
		return `<Relationships><Relationship Id="a" Type="x/` + kind + `" Target="` + target + `"/></Relationships>`
	}
	return Zip(t, "[Content_Types].xml", "<Types/>", "_rels/.rels", related("officeDocument", "xl/workbook.xml"),
		"xl/workbook.xml", `<workbook><sheets><sheet name="One" id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels", related("worksheet", "/xl/one.xml"), "xl/one.xml",
		"<worksheet>"+inside+"</worksheet>")
}

// Column is one of a DBF.
type Column struct {
	Name              string
	Kind, Size, Flags byte
}

// DBF makes a table. Each record starts with its deletion mark, and is padded with spaces.
func DBF(version, language byte, columns []Column, records ...string) string {
	header, size := make([]byte, 32), 1
	for _, c := range columns {
		descriptor := make([]byte, 32)
		copy(descriptor, c.Name)
		descriptor[11], descriptor[16], descriptor[18] = c.Kind, c.Size, c.Flags
		header = append(header, descriptor...)
		size += int(c.Size)
	}
	header = append(header, '\r')
	header[0], header[29] = version, language
	binary.LittleEndian.PutUint32(header[4:], uint32(len(records)))
	binary.LittleEndian.PutUint16(header[8:], uint16(len(header)))
	binary.LittleEndian.PutUint16(header[10:], uint16(size))
	for _, record := range records {
		header = append(header, record+strings.Repeat(" ", size-len(record))...)
	}
	return string(header) + "\x1a"
}
