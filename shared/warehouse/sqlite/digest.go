package sqlite

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

func digest(columns []string) string { return "sum(weir_hash(" + strings.Join(columns, ", ") + "))" }

// hashRow is the function weir_hash. It gives only 32 bits, since a sum that overflows is an error.
func hashRow(ctx sqlite3.Context, values ...sqlite3.Value) {
	hash := sha256.New()
	for _, value := range values {
		kind, text := value.Type(), value.RawText()
		fmt.Fprintf(hash, "%d %d %s", kind, len(text), text)
	}
	ctx.ResultInt64(int64(binary.BigEndian.Uint32(hash.Sum(nil))))
}
