// A shop in React: each page asks an API for its tea, and links to ten more.
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, Route, Routes, useParams } from "react-router-dom";

function Tea() {
  const { id } = useParams();
  const [tea, setTea] = useState();
  useEffect(() => {
    fetch(`/api/${id}.json`).then((response) => response.json()).then(setTea);
  }, [id]);
  if (!tea) return <p>Loading</p>;
  return (
    <main>
      <h1>{tea.name}</h1>
      <img src={`/photos/${id}.svg`} alt="" />
      {tea.notes.map((note) => <p key={note}>{note}</p>)}
      <ul>{tea.related.map((other) => <li key={other}><Link to={`/tea/${other}`}>Tea {other}</Link></li>)}</ul>
    </main>
  );
}

createRoot(document.getElementById("root")).render(
  <BrowserRouter><Routes><Route path="/tea/:id" element={<Tea />} /></Routes></BrowserRouter>,
);
