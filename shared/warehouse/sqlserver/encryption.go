package sqlserver

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/microsoft/go-mssqldb/msdsn"
)

// secure follows Microsoft's own clients, which encrypt and check the server's certificate unless they are told not to.
// Left alone, the driver would encrypt only the login, and trust any server. The paths of certificates start at dir.
func secure(options url.Values, dir string) {
	if !options.Has(msdsn.Encrypt) {
		options.Set(msdsn.Encrypt, "true")
	}
	for _, name := range []string{msdsn.Certificate, msdsn.ServerCertificate} {
		if path := options.Get(name); path != "" && !filepath.IsAbs(path) {
			options.Set(name, filepath.Join(dir, path))
		}
	}
}

// adviseOnEncryption names the options that mend a failure to connect. The driver gives these only as text.
func adviseOnEncryption(err error) error {
	switch message := err.Error(); {
	case strings.Contains(message, "server does not support encryption"):
		return fmt.Errorf("%w. To connect without it, add encrypt=disable to the URL", err)
	case strings.Contains(message, "x509:"):
		return fmt.Errorf("%w. In the URL, give certificate=FILE, with the PEM of the authority that signed the "+
			"server's, and hostnameincertificate=NAME if that has another name than the host. "+
			"To trust any server, add trustservercertificate=true", err)
	}
	return err
}
