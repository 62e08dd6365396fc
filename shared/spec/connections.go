package spec

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
)

// fileSchemes are those of the connections that hold files.
var fileSchemes = []string{"s3", "file", "sftp", "ftp", "ftps"}

// resolveConnections checks those of every environment, and applies the chosen one.
func (p *parser) resolveConnections(env string) {
	p.checkConnections(p.root, p.project.Connections)
	p.keyNames(p.root, "environments", "environment")
	for name, environment := range p.project.Environments {
		n := p.root.get("environments", name)
		p.checkConnections(n, environment.Connections)
		if address, err := url.Parse(environment.URL); environment.URL != "" &&
			(err != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http") {
			p.fault(n.get("url"), "url needs an address such as https://weir.example.com, without a user or password")
		}
	}
	p.environmentNode(env)
	connections := maps.Clone(p.project.Environments[cmp.Or(env, DefaultEnv)].Connections)
	addMissing(&connections, p.project.Connections)
	p.project.Connections = connections
	for name, steps := range p.project.Concurrency {
		p.connection(p.root.get("concurrency").key(name), name)
		p.checkCap(p.root.get("concurrency"), name, steps)
	}
}

// checkConnections never repeats a URL in a message, since any part of a malformed one may be a password.
func (p *parser) checkConnections(parent *node, connections map[string]string) {
	p.keyNames(parent, "connections", "connection")
	for name, address := range connections {
		n := parent.get("connections", name)
		_, rest, _ := strings.Cut(address, ":")
		_, known := Engine(address)
		switch err := checkReferences(address); {
		case err != nil:
			p.fault(n, "%v", err)
		case strings.Contains(address, "{{"):
			p.fault(n, "a connection cannot hold macros; use environments, or ${env:NAME}")
		case splitURL(address).hasLiteralPassword():
			p.fault(n, "the connection %s holds a password, which would be stored with the definitions; put ${env:NAME} or ${secret:NAME} in its place", name)
		case !strings.HasPrefix(address, "${") && (!known || rest == ""):
			p.fault(n, "the connection %s needs a URL such as sqlite:warehouse.db, postgres://user@host/database, file:folder or s3://bucket/prefix, or ${env:NAME} or ${secret:NAME}", name)
		}
	}
}

// connection checks a reference to a connection, and returns its engine. known is false where only a run can tell.
func (p *parser) connection(n *node, name string) (engine string, known bool) {
	address, ok := p.project.Connections[name]
	if ok {
		engine, known = Engine(address)
	} else if !p.root.get("connections").faulty {
		p.fault(n, "unknown connection %q%s", name, cmp.Or(hint(name, p.project.Connections), "; define it under connections"))
	}
	return engine, known
}

// database checks a reference to a database, and returns the engines that it may have.
func (p *parser) database(n *node, name string) []string {
	engine, known := p.connection(n, name)
	if engine != "" {
		return []string{engine}
	}
	if known {
		p.fault(n, "the connection %s holds files, but a database is needed here", name)
	}
	return anyEngine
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
