package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

// fixedSettings are those on which a value, or its text, depends. They hold whatever the server, the database or the
// role has. Most are set in each transaction, since a pooler refuses them at the start of a connection.
var fixedSettings = map[string]string{
	"extra_float_digits": "3", "datestyle": "ISO", "intervalstyle": "postgres", "bytea_output": "hex",
	"standard_conforming_strings": "on", "array_nulls": "on", "transform_null_equals": "off", "xmlbinary": "base64",
	"quote_all_identifiers": "off", "gin_fuzzy_search_limit": "0",
}

// fixStartup sets what a connection begins with. Only the time zone may be chosen in the URL.
func fixStartup(parameters map[string]string) {
	zoned := strings.Contains(strings.ToLower(parameters["options"]), "timezone")
	for name := range parameters {
		zoned = zoned || strings.EqualFold(name, "timezone")
	}
	if !zoned {
		parameters["timezone"] = "UTC"
	}
	parameters["client_encoding"], parameters["datestyle"] = "UTF8", "ISO"
}

// moneyScale asks how many digits after the point the session's locale gives to money.
const moneyScale = "select scale(1::money::numeric)"

// chooseSettings adds to fixedSettings those that depend on the connection.
func (b *backend) chooseSettings(ctx context.Context, s *session) error {
	found, err := warehouse.All(ctx, s, moneyScale+", current_setting('timezone')")
	if err != nil {
		return err
	}
	settings := maps.Clone(fixedSettings)
	settings["timezone"] = *found[0][1]
	// Money is stored as a count of the locale's smallest unit, so in C the 100 of a yen would be read as 1.00.
	if *found[0][0] == "2" {
		settings["lc_monetary"] = "C"
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		b.forSession += fmt.Sprintf("set %s = %s; ", name, literal(settings[name]))
		b.forTransaction += fmt.Sprintf("set local %s = %s; ", name, literal(settings[name]))
	}
	return nil
}
