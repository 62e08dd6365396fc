package spec

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/sqltext"
)

// fileSchemes are those of the connections that hold files.
var fileSchemes = []string{"s3", "file", "sftp", "ftp", "ftps"}

// resolveConnections checks those of every environment, and applies the chosen one.
func resolveConnections(c Checker, env string) {
	checkConnections(c.root, c.project.Connections)
	checkKeyNames(c.root, "environments", "environment")
	for name, environment := range c.project.Environments {
		n := c.root.Get("environments", name)
		checkConnections(n, environment.Connections)
		if address, err := url.Parse(environment.URL); environment.URL != "" &&
			(err != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http") {
			n.Get("url").Fault("url needs an address such as https://weir.example.com, without a user or password")
		}
	}
	environmentNode(c.root, env)
	connections := maps.Clone(c.project.Environments[cmp.Or(env, DefaultEnv)].Connections)
	addMissing(&connections, c.project.Connections)
	c.project.Connections = connections
	for name, steps := range c.project.Concurrency {
		c.connection(c.root.Get("concurrency").Key(name), name)
		checkCap(c.root.Get("concurrency"), name, steps)
	}
}

// checkConnections never repeats a URL in a message, since any part of a malformed one may be a password.
func checkConnections(parent *decode.Node, connections map[string]string) {
	checkKeyNames(parent, "connections", "connection")
	for name, address := range connections {
		n := parent.Get("connections", name)
		_, rest, _ := strings.Cut(address, ":")
		_, known := Engine(address)
		switch err := checkReferences(address); {
		case err != nil:
			n.Fault("%v", err)
		case strings.Contains(address, "{{"):
			n.Fault("a connection cannot hold macros; use environments, or ${env:NAME}")
		case splitURL(address).hasLiteralPassword():
			n.Fault("the connection %s holds a password, which would be stored with the definitions; "+
				"put ${env:NAME} or ${secret:NAME} in its place", name)
		case !strings.HasPrefix(address, "${") && (!known || rest == ""):
			n.Fault("the connection %s needs a URL such as sqlite:warehouse.db, postgres://user@host/database, "+
				"file:folder or s3://bucket/prefix, or ${env:NAME} or ${secret:NAME}", name)
		}
	}
}

// anyEngine is what a database may have whose URL only a run can tell.
var anyEngine = sqltext.EngineNames()

// Engine names the database engine of a connection's URL. known is false where only a run can tell. For a
// connection that holds files, engine is empty.
func Engine(address string) (engine string, known bool) {
	scheme, _, _ := strings.Cut(address, ":")
	engine = sqltext.EngineOf(address)
	return engine, engine != "" || slices.Contains(fileSchemes, scheme)
}
