import { connection, latest, link, trouble } from "../connection";
import { Gone } from "../dialogs/Gone";
import { dialogs } from "../dialogs/stack";
import { route } from "../route";
import { CheckScreen } from "../screens/CheckScreen";
import { ClusterScreen } from "../screens/ClusterScreen";
import { ClustersScreen } from "../screens/ClustersScreen";
import { ListsScreen } from "../screens/ListsScreen";
import { MapScreen } from "../screens/MapScreen";
import { QuestionsScreen } from "../screens/QuestionsScreen";
import { SearchScreen } from "../screens/SearchScreen";
import { TreeScreen } from "../screens/TreeScreen";
import { Header } from "./Header";
import { Toast } from "./Toast";

export function App() {
  const [screen, subject = ""] = route.value;
  const screens = new Map([
    ["cluster", <ClusterScreen key={subject} clusterKey={subject} />],
    ["questions", <QuestionsScreen key="questions" />],
    ["map", <MapScreen key="map" />],
    ["tree", <TreeScreen key="tree" />],
    ["lists", <ListsScreen key="lists" name={subject || "outliers"} />],
    ["check", <CheckScreen key="check" />],
    ["search", <SearchScreen key="search" text={subject} />],
  ]);
  return (
    <>
      {latest.value && <Header />}
      {trouble.value && (
        <p class="trouble" role="alert">
          The model cannot learn just now. {trouble.value} The answers so far are kept.
        </p>
      )}
      {/* A new connection has the latest guesses, which nobody must accept unseen. */}
      {latest.value && (
        <main key={connection.value}>{screens.get(screen ?? "") ?? <ClustersScreen />}</main>
      )}
      <Toast />
      {dialogs.value}
      {link.value !== "up" && <Gone isSilent={link.value === "silent"} />}
    </>
  );
}
