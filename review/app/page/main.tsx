import { render } from "preact";
import { connect, explainReload } from "./connection";
import { App } from "./parts/App";

connect();
explainReload();
render(<App />, document.body);
