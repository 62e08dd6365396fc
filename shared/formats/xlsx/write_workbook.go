package xlsx

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/klauspost/compress/zip"

	"github.com/weir-etl/weir/shared/formats"
)

const (
	xmlDeclaration = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	schemas        = "http://schemas.openxmlformats.org/"
	mainNamespace  = schemas + "spreadsheetml/2006/main"
	linkNamespace  = schemas + "officeDocument/2006/relationships"
	contentType    = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// The styles of cells. Those after wholeStyle show 1, 2 and more decimals.
const (
	generalStyle = iota
	dateStyle
	timestampStyle
	wholeStyle
)

// CheckSheet tells whether Excel takes a name for a sheet.
func CheckSheet(name string) error {
	n := utf8.RuneCountInString(name)
	if n == 0 || n > 31 || strings.ContainsAny(name, `:\/?*[]`) ||
		strings.Trim(name, "'") != name ||
		strings.ContainsFunc(name, unicode.IsControl) {
		return errors.New(`a sheet's name needs 1 to 31 characters, without : \ / ? * [ ] or a ' at either end`)
	}
	return nil
}

// sheetMember is the last member of a workbook that is being written. Closing it completes the archive.
type sheetMember struct {
	io.Writer
	io.Closer
}

// newWorkbook starts a workbook of one sheet, and returns where the encoder's text goes. It streams, where a library
// would first keep the sheet in a temporary file.
func newWorkbook(to io.Writer, options formats.WriteOptions) (io.WriteCloser, error) {
	if err := CheckSheet(options.Sheet); err != nil {
		return nil, fmt.Errorf("to.sheet: %w", err)
	}
	archive := zip.NewWriter(to)
	links := func(targets ...string) string {
		text := `<Relationships xmlns="` + schemas + `package/2006/relationships">`
		for i := 0; i < len(targets); i += 2 {
			text += fmt.Sprintf(`<Relationship Id="rId%d" Type="%s/%s" Target="%s"/>`,
				i/2+1, linkNamespace, targets[i], targets[i+1])
		}
		return text + "</Relationships>"
	}
	var member io.Writer
	for _, file := range [][2]string{
		{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + contentType + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + contentType + `styles+xml"/>` +
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + contentType + `worksheet+xml"/></Types>`},
		{"_rels/.rels", links("officeDocument", "xl/workbook.xml")},
		{"xl/workbook.xml",
			`<workbook xmlns="` + mainNamespace + `" xmlns:r="` + linkNamespace + `"><sheets><sheet name="` +
				string(appendEscaped(nil, options.Sheet)) + `" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", links("worksheet", "worksheets/sheet1.xml", "styles", "styles.xml")},
		{"xl/styles.xml", styleSheet()},
		{"xl/worksheets/sheet1.xml", ""},
	} {
		var err error
		if member, err = archive.Create(file[0]); err == nil && file[1] != "" {
			_, err = io.WriteString(member, xmlDeclaration+file[1])
		}
		if err != nil {
			return nil, err
		}
	}
	return sheetMember{Writer: member, Closer: archive}, nil
}

func styleSheet() string {
	const firstOwnFormat = 164
	codes := []string{"yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "0"}
	for decimals := 1; decimals <= numberDigits; decimals++ {
		codes = append(codes, "0."+strings.Repeat("0", decimals))
	}
	var numbers, cells strings.Builder
	for i, code := range codes {
		fmt.Fprintf(&numbers, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstOwnFormat+i, code)
		fmt.Fprintf(&cells, `<xf numFmtId="%d" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>`,
			firstOwnFormat+i)
	}
	const plain = `<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>`
	return `<styleSheet xmlns="` + mainNamespace + `"><numFmts>` + numbers.String() + `</numFmts>` +
		`<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills><fill><patternFill patternType="none"/></fill>` +
		`<fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders><border/></borders><cellStyleXfs>` + plain + `</cellStyleXfs><cellXfs>` +
		plain + cells.String() + `</cellXfs>` +
		`<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`
}
