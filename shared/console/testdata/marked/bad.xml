<rows><row><id>zq7plain</id><phone>zq7secret</phone></row></rows>
