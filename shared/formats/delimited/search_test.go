package delimited

import (
	"math/rand/v2"
	"testing"
)

func randomText(random *rand.Rand, alphabet string) []byte {
	text := make([]byte, random.IntN(40))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return text
}

func TestSeekFindsWhatALoopFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	scan := scanner{syntax: newSyntax(",", '\n', "")}
	for range 20_000 {
		scan.data = randomText(random, "aaaa\x00\x0b\x8a\xac\xff+-,\n")
		at := random.IntN(len(scan.data) + 1)
		if got, want := seek(scan.data, at, scan.delimiters, scan.newlines), scan.rareFieldEnd(at); got != want {
			t.Fatalf("%q from %d: got %d, want %d", scan.data, at, got, want)
		}
	}
}

func TestABoundaryFoundFromTheMiddleChangesNoRecord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, s := range []*syntax{newSyntax(",", '\n', ""), newSyntax(" ", '\r', "")} {
		for range 30_000 {
			data := randomText(random, "aa,,\"\"\" \n\r")
			read := data[:random.IntN(len(data)+1)]
			end := s.boundaryAfter(read, s.outsideQuotes(read, random.IntN(len(read)+1)))
			if whole, parts := scanAll(s, data), scanAll(s, data[:end], data[end:]); whole != parts {
				t.Fatalf("%q cut at %d:\n%s\nwhole:\n%s", data, end, parts, whole)
			}
		}
	}
}
