package pgwire

import (
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/types"
)

// query serves the simple protocol: any number of statements, in text.
func (c *conn) query(body []byte) error {
	var message pgproto3.Query
	if err := message.Decode(body); err != nil {
		return malformed(err)
	}
	c.text = message.String
	statements, err := c.session.Parse(message.String)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		c.out.sendBody('I', nil)
		return c.session.Sync()
	}
	for i, statement := range statements {
		portal, err := c.session.Bind("", statement, session.Arguments{}, nil)
		if err != nil {
			return err
		}
		if portal.Fields() != nil {
			c.describeRows(portal.Fields(), nil)
		}
		tag, err := c.run(portal, 0)
		// A client takes the last tag for the commit, so the commit comes first.
		if err == nil && i == len(statements)-1 {
			err = c.session.Sync()
		}
		if err != nil {
			return err
		}
		c.out.complete(tag)
		if err := c.out.spill(); err != nil {
			return err
		}
	}
	c.session.ClosePortal("")
	return nil
}

// run returns the portal's command tag, or none if it stopped at the limit.
func (c *conn) run(portal *session.Portal, limit int) (tag string, err error) {
	c.rows.reset(portal)
	defer c.rows.reset(nil)
	return portal.Execute(limit, &c.rows)
}

func (c *conn) parse(body []byte) error {
	var message pgproto3.Parse
	if err := message.Decode(body); err != nil {
		return malformed(err)
	}
	c.text = message.Query
	if err := c.session.Prepare(message.Name, message.Query, message.ParameterOIDs); err != nil {
		return err
	}
	c.out.sendBody('1', nil)
	return nil
}

func (c *conn) bind(body []byte) error {
	var message pgproto3.Bind
	if err := message.Decode(body); err != nil {
		return malformed(err)
	}
	statement, err := c.session.Statement(message.PreparedStatement)
	if err != nil {
		return err
	}
	c.text = statement.Text()
	arguments := session.Arguments{Values: message.Parameters, Formats: message.ParameterFormatCodes}
	if _, err := c.session.Bind(message.DestinationPortal, statement, arguments, message.ResultFormatCodes); err != nil {
		return err
	}
	c.out.sendBody('2', nil)
	return nil
}

func (c *conn) describe(body []byte) error {
	var message pgproto3.Describe
	if err := message.Decode(body); err != nil {
		return malformed(err)
	}
	switch message.ObjectType {
	case 'S':
		statement, err := c.session.Describe(message.Name)
		if err != nil {
			return err
		}
		c.out.send(describeParameters(statement.Parameters()))
		c.describeRows(statement.Fields(), nil)
	case 'P':
		portal, err := c.session.Portal(message.Name)
		if err != nil {
			return err
		}
		c.describeRows(portal.Fields(), portal.Formats())
	default:
		return violation("invalid DESCRIBE message subtype %d", message.ObjectType)
	}
	return nil
}

func describeParameters(parameters []types.Type) *pgproto3.ParameterDescription {
	oids := make([]uint32, len(parameters))
	for i, t := range parameters {
		oids[i] = t.Kind.OID()
	}
	return &pgproto3.ParameterDescription{ParameterOIDs: oids}
}

func (c *conn) execute(body []byte) error {
	var message pgproto3.Execute
	if err := message.Decode(body); err != nil {
		return malformed(err)
	}
	portal, err := c.session.Portal(message.Portal)
	if err != nil {
		return err
	}
	if portal.Statement().Empty() {
		c.out.sendBody('I', nil)
		return nil
	}
	c.text = portal.Statement().Text()
	tag, err := c.run(portal, max(int(int32(message.MaxRows)), 0))
	switch {
	case err != nil:
		return err
	case tag == "":
		c.out.sendBody('s', nil)
	default:
		c.out.complete(tag)
	}
	return nil
}

// release serves Close.
func (c *conn) release(body []byte) error {
	var message pgproto3.Close
	if err := message.Decode(body); err != nil {
		return malformed(err)
	}
	switch message.ObjectType {
	case 'S':
		c.session.CloseStatement(message.Name)
	case 'P':
		c.session.ClosePortal(message.Name)
	default:
		return violation("invalid CLOSE message subtype %d", message.ObjectType)
	}
	c.out.sendBody('3', nil)
	return nil
}

func malformed(cause error) error { return violation("invalid message format: %w", cause) }
