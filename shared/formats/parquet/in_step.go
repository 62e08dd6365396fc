package parquet

import "io"

// inStep streams a file from its start while its rows are read by ranges. A load takes the file's SHA-256 and its own
// progress from that stream. Keeping it in step leaves no long read for the end, where a load cannot pause.
type inStep struct {
	open   func(offset int64) (io.Reader, error)
	stream io.Reader
	offset int64
}

func (s *inStep) advance(to int64) (err error) {
	if s.stream == nil {
		if s.stream, err = s.open(s.offset); err != nil {
			return err
		}
	}
	n, err := io.Copy(io.Discard, io.LimitReader(s.stream, to-s.offset))
	s.offset += n
	return err
}
