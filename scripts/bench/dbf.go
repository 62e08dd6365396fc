package main

import (
	"bufio"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"os"
	"strings"
)

// writeDBF turns the mixed data into a dBase III table of character fields, since Weir writes none.
func (s shape) writeDBF(from, to string, rows int) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	header, size := make([]byte, 32), 1
	for i, c := range s.columns {
		field := make([]byte, 32)
		copy(field, c.name)
		field[11], field[16] = 'C', byte(mixedWidths[i])
		header = append(header, field...)
		size += mixedWidths[i]
	}
	header = append(header, '\r')
	copy(header, []byte{3, 126, 11, 30})
	binary.LittleEndian.PutUint32(header[4:], uint32(rows))
	binary.LittleEndian.PutUint16(header[8:], uint16(len(header)))
	binary.LittleEndian.PutUint16(header[10:], uint16(size))

	out := bufio.NewWriter(file)
	lines := csv.NewReader(source)
	_, _ = out.Write(header) // Flush returns the first error.
	_, err = lines.Read()
	for ; rows > 0 && err == nil; rows-- {
		var values []string
		values, err = lines.Read()
		record := " "
		for i, value := range values {
			record += value + strings.Repeat(" ", mixedWidths[i]-len(value))
		}
		_, _ = out.WriteString(record)
	}
	return errors.Join(err, out.WriteByte(0x1a), out.Flush(), file.Close())
}
