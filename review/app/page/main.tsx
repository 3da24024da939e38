import { render } from "preact";
import { connect } from "./connection";
import { App } from "./parts/App";

connect();
render(<App />, document.body);
